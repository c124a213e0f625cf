/* Keeps the library's files off the numbers of closed standard streams. */
#ifndef DEVLOG_RUNTIME_STREAMS_H
#define DEVLOG_RUNTIME_STREAMS_H

/* A ring that took the number of a closed stderr would be printed over, so hold those numbers while opening files.
 * Returns a bit for each. */
unsigned streams_hold_closed(void);
void streams_release(unsigned held);

#endif
