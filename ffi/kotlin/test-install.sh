#!/usr/bin/env bash
# Installs the JAR into a clean Maven repository, and runs the README's example in a new project
# outside the checkout. That has Kotlin 1.9's compiler and OkHttp 4, since the tests have newer ones.
set -euo pipefail
version=${1:?usage: test-install.sh VERSION}
here=$(cd "$(dirname "$0")" && pwd)
artifact=$here/../../dist/caudao-$version
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$here"/install-test/. "$work"
cd "$work"
awk '/^```/ { inside = !inside; next } inside' "$here/README.md" >src/Readme.kt

maven() { mvn --batch-mode --quiet -Dmaven.repo.local="$work/repository" -Dcaudao="$version" "$@"; }
# Under Git Bash, Java has Windows's separator and line ends.
case $OSTYPE in msys* | cygwin*) separator=';' ;; *) separator=: ;; esac
run() { java -classpath "target/classes$separator$(cat "$1")" "$2" | tr -d '\r'; }

maven install:install-file -Dfile="$artifact.jar" -DpomFile="$artifact.pom"
maven compile dependency:build-classpath -Dmdep.outputFile=with-okhttp
maven dependency:build-classpath -DincludeScope=runtime -Dmdep.outputFile=alone
if grep -E 'okhttp|micrometer|opentelemetry' alone; then exit 1; fi

diff <(run alone ReadmeKt) <(printf 'IOException\n%.0s' 1 2 3 4 5 && echo CircuitOpenException)
diff <(run alone OldKotlinKt) - <<TEXT
1.9.25
item
the call timed out after 10ms
open
TEXT
diff <(run with-okhttp OldOkHttpKt) - <<TEXT
/ok 200
/slow timeout
/down 503
/ok open
TEXT
echo "the JAR installs and runs"
