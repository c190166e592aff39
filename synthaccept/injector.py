"""Names that the plug-in engines of the first release import from here. New code uses `engine_api`."""

from synthaccept.engine_api.injector import Injector
from synthaccept.engine_api.injector import mapping_argument as mapping
from synthaccept.engine_api.injector import switch_with_length as valued
from synthaccept.engine_api.releases import Release
from synthaccept.engine_api.releases import image_release as release
from synthaccept.engine_api.releases import parse_release as version

__all__ = ["Injector", "Release", "mapping", "release", "valued", "version"]
