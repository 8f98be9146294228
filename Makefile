# A thin front for Meson. `make` builds build/perfatlas; README.md describes the other targets.
PREFIX ?= /usr/local
ALL_FEATURES = -Dauto_features=enabled
DUCKDB_PACKAGES = build/duckdb libduckdb duckdb-cli

.PHONY: all demo test test-arm64 test-debian13 test-fleet lint bench fuzz install uninstall deb packages clean

all: build/build.ninja
	meson compile -C build

build/build.ninja:
	@scripts/install-packages --if-missing build
	meson setup build

packages:
	@scripts/install-packages build test

demo:
	@scripts/install-packages build
	@$(MAKE) --no-print-directory all
	build/perfatlas report --stdio --no-children -g none --sort dso,sym --percent-limit 1 \
		-i tests/fixtures/demo/perf.data --buildid-dir tests/fixtures/demo/buildid-cache

build/asan/build.ninja: | packages
	meson setup build/asan $(ALL_FEATURES) -Dtests=true -Doptimization=1 -Db_sanitize=address,undefined

build/tsan/build.ninja: | packages
	meson setup build/tsan $(ALL_FEATURES) -Dtests=true -Doptimization=1 -Db_sanitize=thread

build/npm/node_modules: tests/package.json | packages
	install -D -m 644 $< build/npm/package.json
	npm install --prefix build/npm --ignore-scripts --no-audit --no-fund --loglevel=error
	touch $@

# ONLY=REGEX runs some of the tests.
test: packages all build/asan/build.ninja build/tsan/build.ninja build/npm/node_modules
	meson compile -C build/asan
	ninja -C build/tsan perfatlas tools
	-@scripts/get-conda $(DUCKDB_PACKAGES)
	DUCKDB=$(CURDIR)/build/duckdb THREAD_BUILD=build/tsan PLAIN_BUILD=build tests/run build/asan '$(or $(ONLY),.)'

test-arm64:
	scripts/test-arm64 '$(or $(ONLY),.)'

test-debian13:
	scripts/test-debian13 '$(or $(ONLY),.)'

test-fleet: packages all build/asan/build.ninja
	ninja -C build/asan tests/mkrec
	@scripts/get-conda $(DUCKDB_PACKAGES)
	@scripts/get-conda build/spark pyspark openjdk=17
	tests/fleet/run build/perfatlas build/asan/tests/mkrec build/spark build/duckdb

lint: build/asan/build.ninja
	@scripts/install-packages lint
	scripts/lint build/asan

# ROWS="a b" runs some of the rows.
bench: all
	@scripts/install-packages bench
	bench/run $(ROWS)

fuzz: packages
	@scripts/install-packages fuzz
	scripts/fuzz $(or $(SECONDS_EACH),600) $(ONLY)

install: build/build.ninja
	meson configure build --prefix '$(abspath $(PREFIX))' --libdir lib
	meson install -C build

uninstall:
	xargs -d '\n' rm -f <build/installed-manual.txt
	ninja -C build uninstall

deb:
	@scripts/install-packages build deb
	scripts/build-deb

clean:
	rm -rf build
