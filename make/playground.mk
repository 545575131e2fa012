PARTS += playground
# It is expanded late, since make/wasm.mk is read after this file.
playground_MISSING = $(wasm_MISSING)

.PHONY: playground build-playground

build-playground: build-node
	$(if $(WASM_LACKS),$(error the playground needs `rustup target add $(WASM_TARGET)`))
	npx --no -- vite build playground --logLevel warn

playground: build-playground
	npx --no -- vite preview playground

test-playground: build-playground
	npx --no -- esbuild playground/src/simulation.ts --bundle --packages=external --format=esm \
	  --outfile=$(TOOLS)/playground/simulation.mjs --log-level=warning
	$(NEWEST_NODE) --conditions=browser --test --test-reporter=dot playground/test/simulation.test.mjs
	$(NEWEST_NODE) --test --test-reporter=dot playground/test/page.test.mjs

lint-playground: build-node
	npx --no -- biome ci --error-on-warnings playground
	npx --no -- tsc -p playground

bench-playground:
