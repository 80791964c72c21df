# make bench [ONLY='SECTION ...'] [SCALE=0.05] [CSV='FILE ...']; see dt-bench(7).
BENCH_PROGRAMS = $(BUILD)/bench/stopwatch $(BUILD)/bench/phases $(BUILD)/bench/latency

$(BENCH_PROGRAMS): $(BUILD)/bench/%: $(BUILD)/obj/tests/bench/%.o $(LIBRARIES)
	$(link)

$(BUILD)/bench/simulated-phases: $(call objects,tests/bench/phases.c tests/bench/simulated_pool.c) \
	$(LIBRARIES)
	$(link)

.PHONY: bench
bench: all $(BENCH_PROGRAMS) $(BUILD)/bench/simulated-phases $(PEERS)/bin/python
	PATH="$(abspath $(BUILD))/bin:$(abspath $(BUILD))/bench:$$PATH" \
	    $(PEERS)/bin/python -B tests/bench/bench.py --directory=$(BUILD)/bench \
	    $(addprefix --scale=,$(SCALE)) $(addprefix --only=,$(ONLY)) $(CSV)
