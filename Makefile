PYTHON ?= python3
BIN := .venv/bin
PROTO_OUT ?= core
PROTOC = $(BIN)/python -m grpc_tools.protoc -Iproto

.PHONY: demo test lint proto peers bench bytecode

demo: bytecode
	$(BIN)/veilmine demo --out demo-output

test: .venv/.test bytecode
	$(BIN)/pytest -n 2 --dist worksteal

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

proto: .venv/.lint
	$(PROTOC) --python_out=$(PROTO_OUT) --pyi_out=$(PROTO_OUT) proto/veilmine/wire/*.proto
	$(PROTOC) --grpc_python_out=$(PROTO_OUT) proto/veilmine/wire/relay.proto

# An editable install has none, and where Python may not write any, every process would start slower.
bytecode: .venv/.base
	$(BIN)/python -m compileall -q core party coordinator

.venv/.base: pyproject.toml constraints.txt
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e .
	touch $@

.venv/.test .venv/.lint: .venv/.%: .venv/.base
	$(BIN)/pip install --quiet -c constraints.txt -e ".[$*]"
	touch $@

peers:
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet -r benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers-records
	.venv-peers-records/bin/pip install --quiet -r benchmarks/record-peers.txt
	.venv-peers-records/bin/pip install --quiet --no-deps project-lighthouse-anonymize==1.0.0

# About half an hour. Run nothing else meanwhile.
bench: .venv/.test bytecode
	$(BIN)/python benchmarks/run.py
