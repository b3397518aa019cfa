import re
import subprocess
import sys
from pathlib import Path

DEMO = Path(__file__).parents[2] / "examples" / "demo.py"


def test_the_demo_trains_three_good_models_and_leaves_nothing(tmp_path):
    output = subprocess.check_output([sys.executable, DEMO], cwd=tmp_path, encoding="utf-8", timeout=300)

    assert re.findall(r"trained +(\S+)", output) == ["wine:1", "cancer:1", "diabetes:1"]
    assert re.findall(r"optimum +(\w+)", output) == ["converged"] * 3
    wine, cancer, diabetes = map(float, re.findall(r"score +\S+ (\S+)", output))
    assert wine > 0.95 and cancer > 0.95 and diabetes > 0.3
    assert "Description of wine:1" in output
    assert not any(tmp_path.iterdir())
