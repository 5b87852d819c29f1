#!/bin/sh
# Usage: threads.sh BUILD. Runs each threaded command, on inputs that its threads share.
set -eu
build=$1
export TSAN_OPTIONS='halt_on_error=1 exitcode=66'

run() {
    "$build/packsim" "$@" --threads 4 --quiet >"$build/threads.log"
    echo "ok   tsan $*"
}

run compare tests/fuzz/threads.yaml --policy best-fit,fgd,least-waste,random \
    --sharing fractional,mig --queue greedy,easy,fair --out "$build/sweep" --no-plots
run compare tests/fuzz/threads.yaml --mode fill --load 1.2 --policy fgd,least-waste
run compare tests/fuzz/threads.yaml --workload tests/fuzz/seeds/tables/openb-pods.csv \
    --workload tests/fuzz/seeds/tables/spot.csv
run compare kai --seeds 1..8
run compare tests/fuzz/threads.yaml --steady 1d --load 0.5,0.9 --vary ties
run check tests/fuzz/threads.yaml --seeds 1..6 --steady 1d --load 0.9 --baseline "$build/seeded.json" --update
run benchmark --cases 'tuning/*-gangs' --seeds 1..2
run plan tests/fuzz/threads.yaml
# With this many seeds it counts as large, so that its questions are asked side by side.
run plan tests/fuzz/threads.yaml --periods 2 --growth-per-period 1.5 --seeds 1..6 --speeds typical
run plan serving --max-trials 20
