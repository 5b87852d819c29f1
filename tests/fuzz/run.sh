#!/bin/sh
# Usage: run.sh TARGET BUILD [LIBFUZZER OPTIONS]. What it learns stays in BUILD/corpus/TARGET.
set -eu
export PACKSIM_CHECK=thorough
target=$1
build=$2
shift 2
corpus=$build/corpus/$target
seeds=tests/fuzz/seeds/$target
length=4096

# The dictionary is the words that the parsers themselves look for, so it is never out of date.
case $target in
values) sources='sim/input/values sim/input/native sim/input/slurm/gres.c sim/study/target.c engine/device' length=200 ;;
tables) sources='sim/model/columns/columns.c sim/input/native sim/input/values sim/input/table sim/input/formats' ;;
documents) sources='sim/input/kubernetes sim/input/formats/infinitehbd.c' ;;
kube_scheduler) sources='sim/system/kubernetes sim/input/kubernetes/rules' ;;
cel) sources='sim/input/kubernetes/dra/cel_parse.c' length=400 ;;
slurm) sources='sim/input/slurm sim/input/formats/s*.c sim/input/formats/nvidia_smi.c' ;;
slurm_config) sources='sim/input/slurm/config' ;;
speeds) sources='sim/input/speed sim/model/speed' ;;
topology) sources='sim/input/topology' ;;
scenario) sources='sim/session/shared_options.c sim/model/columns/columns.c sim/input/generator sim/system' ;;
requests) sources='sim/serving/requests' ;;
services) sources='sim/serving/services' ;;
llm_config) sources='sim/serving/llm' ;;
benchmarks) sources='sim/serving/accuracy/bench*.c sim/serving/llm/precision.c' ;;
stored) sources='sim/study/check/baseline.c sim/study/check/check.c sim/study/check/divergence.c sim/study/rerun' ;;
round_trip)
    sources='sim/model/columns/columns.c sim/input'
    seeds="$seeds tests/fuzz/seeds/tables tests/fuzz/seeds/documents tests/fuzz/seeds/slurm"
    ;;
esac
mkdir -p "$corpus"
# shellcheck disable=SC2086 # the lists are meant to be split
{
    grep -rhv '^#include' $sources | grep -o '"[^" \\%]*"' | tr -d '"' | tr '|' '\n' |
        sed -n 's/^.\{2,60\}$/"&"/p' | sort -u >"$corpus.dict"
    if "$build/${target}_fuzz" -dict="$corpus.dict" -max_len=$length -timeout=20 \
        -artifact_prefix="$corpus-" "$@" "$corpus" $seeds >"$corpus.log" 2>&1; then
        echo "ok   fuzz $target ($(tail -n 1 "$corpus.log"))"
    else
        tail -n 60 "$corpus.log"
        echo "FAIL fuzz $target; once it is fixed, keep the input in tests/fuzz/seeds/$target"
        exit 1
    fi
}
