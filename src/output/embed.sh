#!/bin/sh
# embed.sh NAME FILE...: prints C that defines NAME as the files' bytes, joined and terminated.
set -eu

name=$1
shift
bytes=$(od -A n -v -t u1 "$@")
printf 'const unsigned char %s[] = {\n' "$name"
printf '%s\n' "$bytes" | sed 's/[0-9][0-9]*/&,/g'
printf '0};\n'
