/* Keeps the library's files off the numbers of closed standard streams. */
#ifndef DEVLOG_BASE_DESCRIPTORS_H
#define DEVLOG_BASE_DESCRIPTORS_H

/* A ring that took the number of a closed stderr would be printed over, so hold those numbers while opening files.
 * Returns a bit for each. */
unsigned descriptors_hold_standard(void);
void descriptors_release(unsigned held);

#endif
