#!/bin/sh
# dist.sh FOLDER NAME: packs the source as FOLDER/NAME.tar.gz, with NAME/ at its top.
set -eu
folder=$1 name=$2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# In a checkout, only tracked files go in, so nobody's own data is published by accident.
if [ -e .git ]; then
    git ls-files
else
    find .ci .clang-format .clang-tidy .flake8 .gitignore LICENSE Makefile README.md \
        bench docs engine plots scenarios sim tests -type f ! -name '*.pyc'
fi >"$scratch/files"

mkdir -p "$scratch/$name" "$folder"
tar -cf "$scratch/files.tar" -T "$scratch/files"
tar -xf "$scratch/files.tar" -C "$scratch/$name"
COPYFILE_DISABLE=1 tar -czf "$folder/$name.tar.gz" --numeric-owner -C "$scratch" "$name"
echo "Wrote $folder/$name.tar.gz"
