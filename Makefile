PYTHON ?= python3
DATA ?= ../shared/data
ONLY ?=
MODELS ?=
FRAMES ?=
ASSETS ?=
RUN ?= out/mono
RENDERS ?= 8800
STEPS ?= 4000
WORKERS ?= 2
BIN := .venv/bin

# A sourced ROS is used as it is, with the NumPy its modules were built for. Without one, the
# wheels of the `ros` extra stand in.
ifdef ROS_DISTRO
VENV_FLAGS := --system-site-packages
ROS := 'numpy<2'
else
ROS := -e '.[ros]'
endif
TORCH := torch==2.14.1 torchvision==0.29.1
INSTALL = $(BIN)/python -m pip install --quiet $(ROS)
SYSTEM_PACKAGES := libusb-1.0-0 libgl1 libegl1 libx11-6 libgomp1 python3-cv-bridge python3-sensor-msgs strace iproute2
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

# Left by the ROS wheels in a parent process, this would stop them loading in ours.
unexport _ROS_WHEELS_BOOTSTRAP_COMPLETE
# With this set, each of the many processes that the tests start would compile the package again.
unexport PYTHONDONTWRITEBYTECODE
# A worker has one core, so torch's threads must not spin on another's.
PYTEST = OMP_NUM_THREADS=1 OMP_WAIT_POLICY=passive $(BIN)/python -m pytest -n $(WORKERS) --dist loadgroup

.PHONY: demo test test-full pytest lint bench docs mono

demo: .venv/demo.done
	$(BIN)/python -m depth_perception demo

lint: .venv/test.done
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

pytest: .venv/test.done
	$(PYTEST) -m 'not full'

test: .venv/test.done
	$(MAKE) --no-print-directory --jobs 2 lint pytest

test-full: lint .venv/full.done
	DATA='$(DATA)' $(BIN)/python -m pytest --no-skips

bench: .venv/full.done
	MODELS='$(MODELS)' $(BIN)/python -m benchmarks --data '$(DATA)' $(ONLY)

# The recipe of the shipped model. Its card, depth_perception/weights/mono.md, describes FRAMES.
HELD_OUT = $(subst $() ,$(COMMA),$(wildcard $(FRAMES)/held_*))
COMMA := ,
mono: .venv/test.done
	$(BIN)/depth-perception render scenes --assets '$(ASSETS)' --photos '$(FRAMES)/nyu' \
		--count $(RENDERS) --seed 1 --out '$(RUN)/renders'
	$(BIN)/depth-perception train --from mono --keep 0 --no-distil --steps $(STEPS) --learning-rate 7e-4 \
		$(addprefix --data $(RUN)/renders/,indoors outdoors) \
		$(addprefix --data $(FRAMES)/,nyu video rooms laser close streets) \
		--shares 54,3,21,3,6,4,6,3 --rendered-share 0 --validation-share 0 \
		--held-out '$(HELD_OUT)' --photos '$(FRAMES)/photos' --out '$(RUN)/training'

docs: .venv/demo.done
	$(BIN)/python docs/reference.py
	$(BIN)/python docs/api.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV_FLAGS) .venv
	touch .venv/COLCON_IGNORE
	$(BIN)/python -m pip install --quiet --upgrade pip

.venv/demo.done: setup.py requirements.txt | $(BIN)/python
	$(INSTALL) -e '.[recordings]'
	touch $@

.venv/test.done: .venv/demo.done
	$(INSTALL) -e '.[recordings,train,hub,onnxruntime,test]' $(TORCH)
	touch $@

.venv/full.done: .venv/test.done
	dpkg -s $(SYSTEM_PACKAGES) >/dev/null 2>&1 || \
		{ $(SUDO) apt-get update && $(SUDO) apt-get install -y --no-install-recommends $(SYSTEM_PACKAGES); }
	$(INSTALL) -e '.[open3d,assets,realsense,bench]' $(TORCH)
	touch $@
