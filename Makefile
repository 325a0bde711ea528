SHELL := bash
RUN := . tools/env.sh &&
SOURCE := sonar_core sonar_perception sonar_nav_tr sonar_sim sonar_train sonar_cli

.PHONY: demo test setup benchmark clean

demo:
	tools/setup.sh demo
	$(RUN) sonar-auv demo --out out/demo

test: setup
	$(RUN) ruff check . && ruff format --check .
	$(RUN) mypy $(SOURCE)
	$(RUN) python -m pytest

setup:
	tools/setup.sh all

benchmark: setup
	$(RUN) python -m benchmark $(ONLY)

clean:
	rm -rf .venv build install log
