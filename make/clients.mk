# Real clients against real servers, which is too slow for `make test`. Each language's part adds
# test-clients-NAME, and runs its tests under $(WITH_SERVERS). They need PostgreSQL, MariaDB and Redis.
WITH_SERVERS = $(CLIENT_SERVERS)/bin/python $(CURDIR)/tests/clients/servers.py

.PHONY: test-clients
test-clients: $(patsubst %,test-clients-%,core python node kotlin)

$(CLIENT_SERVERS)/ready: | $(UV)
	$(UV) venv -q --allow-existing --no-project -p $(PYTHON) $(CLIENT_SERVERS)
	$(UV) pip install -q -p $(CLIENT_SERVERS) grpcio
	touch $@
