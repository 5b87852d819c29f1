/* What every file above base/ may use without naming it: errors, invariants, limits, memory, text
 * and the everyday parts of the C library. */
#pragma once

#include "base/ensure.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/memory.h"
#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
