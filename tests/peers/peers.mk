# make peers [CSV='FILE ...'] [CHECKS='j48 sklearn rpart metrics scores boosting'] [RECORDED=FILE]
WEKA ?= /usr/share/java/weka.jar
PEER_CSV = $(patsubst %,data/%.csv,iris wine vote penguins weather_numeric contact_lenses)

.PHONY: peers peers-sql peers-onnx peers-duckdb
peers-onnx peers-duckdb: peers-%: all $(PEERS)/bin/python
	PATH="$(abspath $(BUILD))/bin:$$PATH" $(PEERS)/bin/python -B tests/peers/test_$*.py

peers-sql: all ## test the SQL export on a temporary PostgreSQL cluster
	DT_BUILD='$(abspath $(BUILD))' sh tests/peers/with-postgres.sh \
	    $(BATS) tests/peers/postgres.bats tests/export-cells.bats tests/export.bats

peers: all peers-sql peers-onnx peers-duckdb $(PEERS)/bin/python
	PATH="$(abspath $(BUILD))/bin:$(abspath $(PEERS))/bin:$$PATH" CLASSPATH=$(WEKA) \
	    python -B tests/peers/compare.py $(addprefix --check=,$(CHECKS)) \
	    $(addprefix --recorded=,$(RECORDED)) $(or $(CSV),$(PEER_CSV))
