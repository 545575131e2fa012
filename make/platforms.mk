# Other platforms than this machine's, which are too slow for `make test`. Each part adds its
# test-platforms-NAME as a prerequisite. docs/platforms.md lists the tools that they need.
.PHONY: test-platforms
test-platforms:
