SHELL := bash
RUN := . tools/env.sh &&
SOURCE := sonar_core sonar_perception sonar_nav_tr sonar_sim sonar_train sonar_cli
# Tests of nodes mostly wait, so two files run at a time, on one thread each.
TWO_AT_A_TIME := --numprocesses 2 --dist loadfile --no-loadscope-reorder

.PHONY: demo test setup benchmark clean

demo:
	tools/setup.sh demo
	$(RUN) sonar-auv demo --out out/demo

test: setup
	$(RUN) ruff check . && ruff format --check .
	$(RUN) mypy $(SOURCE)
	$(RUN) OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 python -m pytest $(TWO_AT_A_TIME)

setup:
	tools/setup.sh all

benchmark: setup
	$(RUN) python -m benchmark $(ONLY)

clean:
	rm -rf .venv build install log
