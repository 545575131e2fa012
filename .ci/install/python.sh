# The tests run in full on the machine's Python, and without other libraries on the oldest, the
# newest and the free-threaded one. Each costs a native build, so the versions between are left to
# `make test-other-pythons OTHER_PYTHONS="python3.12 python3.13"`.
conda_environment "$SYSTEM_TOOLS/python-3.10" python=3.10
conda_environment "$SYSTEM_TOOLS/python-3.14" 'python=3.14.*=*_cp314'
conda_environment "$SYSTEM_TOOLS/python-3.14t" python-freethreading=3.14
export OTHER_PYTHONS=$(echo "$SYSTEM_TOOLS"/python-{3.10,3.14,3.14t}/bin/python)
# This brings Apache's program, but not the `apache2` package, which would start a server.
debian_packages libapache2-mod-wsgi-py3
