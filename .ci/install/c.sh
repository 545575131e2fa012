debian_packages gcc g++ pkg-config cmake clang-format cppcheck
