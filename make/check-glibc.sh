#!/usr/bin/env bash
# Fails if a Linux binary in these archives needs a later glibc than the one named.
set -euo pipefail
oldest=${1:?usage: check-glibc.sh VERSION ARCHIVE...}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

for archive in "${@:2}"; do
  folder=$work/${archive##*/}
  mkdir "$folder"
  case $archive in
  *.whl | *.jar) python3 -m zipfile --extract "$archive" "$folder" ;;
  *) tar -xzf "$archive" -C "$folder" ;;
  esac
done

cd "$work"
binaries=$(find . -type f \( -name '*.so' -o -name '*.so.*' -o -name '*.node' \))
[ -n "$binaries" ] || { echo "there is no Linux binary in ${*:2}" >&2; exit 1; }
for binary in $binaries; do
  # A function that the old glibc lacks is left with no version, as are those of Python and Node.js.
  too_new=$(readelf --wide --dyn-syms "$binary" | awk -v oldest="${oldest#2.}" '
    $7 != "UND" || $8 == "" || $8 ~ /^(_?Py|napi_|node_api_)/ { next }
    split($8, parts, /@GLIBC_2\./) == 2 ? int(parts[2]) > oldest + 0 : $5 != "WEAK" && $8 !~ /@GCC_/ { print $8 }')
  [ -z "$too_new" ] || { printf '%s needs more than glibc %s:\n%s\n' "${binary#./}" "$oldest" "$too_new" >&2; exit 1; }
  echo "ok ${binary#./} needs glibc $oldest at most"
done
