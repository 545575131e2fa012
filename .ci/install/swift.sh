# Debian 12 has no Swift 6, so Debian 13 goes into a folder, and `swift` runs the one in there.
if ! command -v swift >/dev/null; then
  swift_home=$SYSTEM_TOOLS/swift
  mkdir -p "$swift_home/bin"

  # The mounts are private to the command. The working directory keeps its path, so that
  # whatever the build writes down is valid on both sides. So does a folder of scenarios.
  cat >"$swift_home/bin/in-swift-root" <<'SCRIPT'
#!/bin/sh
root=$(dirname "$(dirname "$(realpath "$0")")")/root
exec unshare --mount sh -ec '
  mkdir -p "$0$PWD"
  mount -t proc proc "$0/proc"
  mount --rbind /dev "$0/dev"
  mount --bind "$PWD" "$0$PWD"
  for folder in "${CAUDAO_SCENARIOS-}" "${CAUDAO_CALLS-}"; do
    [ -d "$folder" ] || continue
    folder=$(realpath --no-symlinks "$folder")
    mkdir -p "$0$folder"
    mount --bind "$folder" "$0$folder"
  done
  exec chroot "$0" /usr/bin/env -C "$PWD" -u TMPDIR PATH=/usr/sbin:/usr/bin LC_ALL=C.UTF-8 "$@"
' "$root" "$@"
SCRIPT
  cat >"$swift_home/bin/swift" <<'SCRIPT'
#!/bin/sh
exec "$(dirname "$(realpath "$0")")/in-swift-root" swift "$@"
SCRIPT
  chmod +x "$swift_home"/bin/*

  if [ ! -e "$swift_home/installed" ]; then
    debian_packages debootstrap
    rm -rf --one-file-system "$swift_home/root"
    unshare --mount debootstrap --variant=minbase trixie "$swift_home/root" >/dev/null
    DEBIAN_FRONTEND=noninteractive "$swift_home/bin/in-swift-root" \
      apt-get install -y -qq --no-install-recommends -o Dpkg::Options::=--force-unsafe-io \
      swiftlang swiftlang-dev g++ libc6-dev git ca-certificates >/dev/null
    "$swift_home/bin/in-swift-root" apt-get clean
    touch "$swift_home/installed"
  fi
  export PATH=$swift_home/bin:$PATH
fi
