# Each target sets up .venv by itself. docs/install.md has the details.
EXTRAS ?= sim
BIN := $(CURDIR)/.venv/bin
PIP := "$(BIN)/python" -m pip --disable-pip-version-check --quiet
# The newest that is tested. It has no build for Humble's Python.
TORCH := 'torch<=2.16.0'
ROBOT_TESTS := $(addprefix tests/,calibration mapping mission motion recording report robots sensing web)
WITHOUT_ROS := env -u PYTHONPATH -u LD_LIBRARY_PATH -u AMENT_PREFIX_PATH -u ROS_DISTRO PYTHONNOUSERSITE=1

# pip compiles nothing, so the first import must leave bytecode for the many processes that follow.
unexport PYTHONDONTWRITEBYTECODE

# A sourced ROS always wins. Without one, ROS comes as wheels.
ifdef ROS_DISTRO
# The Python that this ROS was built for, as in /opt/ros/jazzy/lib/python3.12.
PYTHON ?= $(firstword $(filter python3.%,$(subst /, ,$(PYTHONPATH))) python3)
VENV_FLAGS := --system-site-packages
# ROS's compiled modules were built for the system's NumPy. Ubuntu 22.04's 1.21.5 is too old for ONNX Runtime.
NUMPY = '$(shell $(PYTHON) -c "from numpy import __version__ as v; print('numpy==' + ('1.22.4' if v.startswith('1.21.') else v))")'
else
# ONNX Runtime and the ROS wheels have no build for Python 3.15, which `python3` may be.
PYTHON ?= $(firstword $(shell command -v python$(file <.python-version)) python3)
ROS_EXTRA := ,ros
endif

# Ubuntu 22.04's pip lets the system's setuptools, which is too old, into an isolated build.
CREATE_VENV = $(PYTHON) -m venv $(VENV_FLAGS) .venv && $(PIP) install 'pip>=24'

.PHONY: demo install test test-browser test-py310 lint
.DELETE_ON_ERROR:

demo: .venv/demo.stamp
	"$(BIN)/ring" demo $(ARGS)

# The tests' models are tiny, and on a busy computer torch's threads only wait for each other.
test: lint
	OMP_NUM_THREADS=1 "$(BIN)/pytest" --numprocesses 2 --dist loadgroup $(ARGS)

# What a robot runs, on Humble's Python and the oldest NumPy that ring supports. No torch, so it is quick.
test-py310: .venv-py310/test.stamp
	$(WITHOUT_ROS) .venv-py310/bin/python -m pytest $(or $(ARGS),$(ROBOT_TESTS))

# The report, the assistant and the dashboard in a real browser: `chromium` on the PATH, or the one that CHROMIUM names.
test-browser: .venv/demo.stamp
	$(PIP) install --editable '.[browser]' $(NUMPY)
	"$(BIN)/pytest" tests/report/in_browser.py tests/web/in_browser.py tests/web/dashboard_in_browser.py $(ARGS)

lint: .venv/dev.stamp
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy" --num-workers 2
	"$(BIN)/lint-imports" --no-cache

install:
ifndef ROS_DISTRO
	$(error Source your ROS 2 first, for example: source /opt/ros/jazzy/setup.bash)
endif
	@test ! -e .venv/lib/python3*/site-packages/rclpy || \
		{ echo ".venv holds the ROS wheels, which must not mix with your ROS: delete it first." >&2; exit 1; }
	$(CREATE_VENV)
# The two ONNX Runtimes overwrite each other's files, so only one may ever be there.
	$(PIP) uninstall --yes onnxruntime onnxruntime-gpu 2>/dev/null
# torch upgrades setuptools, which then fails with Ubuntu 22.04's packaging.
	$(PIP) install --editable '.[$(EXTRAS)]' $(NUMPY) colcon-common-extensions 'packaging>=24.2'
# A Jetson has nvidia-smi too, but needs a wheel that was built for its JetPack.
	if [ "$$(uname -m)" = x86_64 ] && nvidia-smi --list-gpus >/dev/null 2>&1; then \
		$(PIP) uninstall --yes onnxruntime && $(PIP) install onnxruntime-gpu $(NUMPY); fi
	cd ros2_ws && "$(BIN)/python" -m colcon build --metas ../colcon.meta
	touch .venv/demo.stamp
	@echo "Now: source $(CURDIR)/ros2_ws/install/setup.bash"

.venv/pyvenv.cfg:
	$(CREATE_VENV)

.venv/demo.stamp: pyproject.toml | .venv/pyvenv.cfg
	$(PIP) install --no-compile --editable '.[sim$(ROS_EXTRA)]' $(NUMPY)
	touch $@

.venv/dev.stamp: pyproject.toml | .venv/pyvenv.cfg
	$(PIP) install --no-compile --editable '.[dev$(ROS_EXTRA)]' $(TORCH) $(NUMPY)
	touch $@ .venv/demo.stamp

.venv-py310/bin/python:
ifdef PYTHON310
	$(PYTHON310) -m venv .venv-py310
else
	@command -v micromamba >/dev/null || \
		{ echo "Install micromamba, or name a Python 3.10: make test-py310 PYTHON310=python3.10" >&2; exit 1; }
	micromamba create --quiet --yes --prefix "$(CURDIR)/.venv-py310" --override-channels --channel conda-forge python=3.10 pip
endif

.venv-py310/test.stamp: pyproject.toml | .venv-py310/bin/python
	$(WITHOUT_ROS) .venv-py310/bin/python -m pip --disable-pip-version-check --quiet \
		install --no-compile --editable '.[test,ros]' numpy==1.22.4
	touch $@
