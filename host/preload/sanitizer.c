/* Lets a program that was built with AddressSanitizer start although this library is loaded ahead of the sanitizer's.
 */

/* The sanitizer's runtime asks for its default options by this name. `devlog run` also puts the option in ASAN_OPTIONS,
 * which covers a program that defines this function itself. This covers a script that replaces that variable. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
const char *__asan_default_options(void);

__attribute__((visibility("default"), no_sanitize("address", "thread"))) const char *__asan_default_options(void) {
    return "verify_asan_link_order=0";
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
