import subprocess
import sys

import pytest


@pytest.mark.parametrize(("missing", "fix"), [("rclpy", "source ROS 2"), ("numpy", "pip install")])
def test_a_failed_import_names_the_interpreter_and_the_fix(missing, fix):
    script = f"import sys; sys.modules[{missing!r}] = None; from smtl_perception.ros.main import main; main()"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert sys.executable in done.stderr
    assert fix in done.stderr
    assert "Traceback" not in done.stderr
