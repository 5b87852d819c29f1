/* Tells whether a file that no reader digests has changed. */
#pragma once

#include "base/base.h"

/* Mixes the bytes into `digest`. False, with errno set, unless it is a readable, regular file. */
bool digest_file(const char *path, uint64_t *digest);
