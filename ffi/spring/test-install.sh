#!/usr/bin/env bash
# Installs both JARs into a clean Maven repository, and runs the manual's service and properties in
# a new Spring MVC application, from its executable JAR.
set -euo pipefail
version=${1:?usage: test-install.sh VERSION}
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$here"/install-test/. "$work"
cd "$work"
cp "$here/src/test/java/shop/Prices.java" src/main/java/shop/
cp "$here/src/test/resources/shop.yml" application.yml

maven() { mvn --batch-mode --quiet -Dmaven.repo.local="$work/repository" -Dcaudao="$version" "$@"; }

for name in caudao caudao-spring-boot-starter; do
  artifact=$here/../../dist/$name-$version
  maven install:install-file -Dfile="$artifact.jar" -DpomFile="$artifact.pom"
done
maven package

java -jar target/shop-1.jar --server.address=127.0.0.1 --server.port=0 \
  --spring.main.banner-mode=off --logging.level.root=error >printed
diff printed <(printf 'ask us about tea\n%.0s' 1 2 3 && echo open)
echo "the starter installs and runs"
