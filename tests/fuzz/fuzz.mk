# make fuzz [FUZZ='csv cell tree options'] [FUZZ_SECONDS=600] needs clang. An input that finds a bug
# is left in $(BUILD)/fuzz; with the fix it goes to tests/fuzz/inputs/NAME/, which `make test` replays.
FUZZ_TARGETS = $(notdir $(wildcard tests/fuzz/inputs/*))
FUZZ ?= $(FUZZ_TARGETS)
FUZZ_SECONDS ?= 600
# Instrumented loops cannot be vectorized, which is worth no warning.
FUZZ_CFLAGS = -O1 -g $(SANITIZERS) -fsanitize=fuzzer-no-link -Wno-pass-failed

FUZZERS = $(addprefix $(BUILD)/fuzzers/,$(FUZZ_TARGETS))
REPLAYS = $(addprefix $(BUILD)/replay/,$(FUZZ_TARGETS))
FUZZ_PARTS = $(BUILD)/obj/tests/fuzz/%.o $(call objects,tests/fuzz/fuzz.c) $(LIBRARIES)

$(FUZZERS): override LDFLAGS += -fsanitize=fuzzer
$(FUZZERS): $(BUILD)/fuzzers/%: $(FUZZ_PARTS)
	$(link)

$(REPLAYS): $(BUILD)/replay/%: $(call objects,tests/fuzz/replay.c) $(FUZZ_PARTS)
	$(link)

programs: $(REPLAYS)

.PHONY: fuzz fuzzers
fuzzers: | $(AFTER_SETUP)
	$(MAKE) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='$(FUZZ_CFLAGS)' $(addprefix $(BUILD)/fuzz/fuzzers/,$(FUZZ))

# The entropic schedule's bookkeeping takes longer than these targets do.
fuzz: fuzzers ## run each libFuzzer target for FUZZ_SECONDS (600), under ASan and UBSan
	for name in $(FUZZ); do \
		mkdir -p $(BUILD)/fuzz/corpus/$$name && \
		$(BUILD)/fuzz/fuzzers/$$name -max_total_time=$(FUZZ_SECONDS) -max_len=2048 -timeout=30 \
			-entropic=0 -dict=tests/fuzz/words.dict -artifact_prefix=$(BUILD)/fuzz/$$name- \
			$(BUILD)/fuzz/corpus/$$name tests/fuzz/inputs/$$name tests/version[12] || exit; \
	done
