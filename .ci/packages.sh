#!/bin/sh
# Pipelines copied from release 1.0.0's example call the script by this path.
exec sh "$(dirname "$0")/../sim/mk/packages.sh" "$@"
