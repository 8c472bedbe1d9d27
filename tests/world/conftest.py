import pytest
from world.mjcf_scenes import skip_unless_renderable, write_world


@pytest.fixture(scope="session")
def world_file(tmp_path_factory):
    skip_unless_renderable(path := write_world(tmp_path_factory.mktemp("world")))
    return path
