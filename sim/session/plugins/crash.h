/* Names the plug-in that ends the program, by a fault or by calling exit. */
#pragma once

/* Call it before the plug-in is loaded from `path`, and while there is one thread. `file_of` gives
 * the path of the library that an address lies in, or NULL. */
void watch_for_crash(const char *path, const char *(*file_of)(const void *address));
