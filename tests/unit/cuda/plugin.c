/* Runs a function of the program that loads it, under the loader's lock. */
void while_loading(void);

__attribute__((constructor)) static void call_back(void) {
    while_loading();
}
