# For changes that must not alter any output; see hash_outputs.sh.
PINNED_SECTIONS ?= options sizes
hash_outputs = PATH="$(abspath $(BUILD))/bin:$$PATH" \
	bash tests/pinned/hash_outputs.sh $(1) $(BUILD)/pinned > $(BUILD)/$(1).hashes

.PHONY: pinned pin
pinned: all ## check that every output still has its recorded hash
	$(foreach section,$(PINNED_SECTIONS),$(call hash_outputs,$(section)) && \
		diff tests/pinned/$(section).hashes $(BUILD)/$(section).hashes &&) :

pin: all ## record those hashes, after an intended change of output
	$(foreach section,$(PINNED_SECTIONS),$(call hash_outputs,$(section)) && \
		cp $(BUILD)/$(section).hashes tests/pinned/ &&) :
