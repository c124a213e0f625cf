// Host statements in functions whose names nvcc and the host's compiler spell differently.
#include <devlog/devlog.cuh>

template <class T>
void specialised() {}

template <>
void specialised<int>() {
    DEVLOG("in a specialisation");
}

struct number {
    explicit operator unsigned long() const {
        DEVLOG("in a conversion");
        return 0;
    }
};

int main() {
    specialised<int>();
    return static_cast<int>(static_cast<unsigned long>(number{}));
}
