"""Reading config files for Hydra: `experiments/` is a group, and names and labels are never retyped."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml
from hydra.core.object_type import ObjectType
from hydra.plugins.config_source import ConfigResult, ConfigSource
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from basefit.config.experiment_file import in_hydra_form
from basefit.config.options import GROUPS
from basefit.config.validate import LITERAL_KEYS
from basefit.errors import BasefitError

# The provider of a folder that is the group `experiment` itself, and holds no other.
EXPERIMENTS = "experiments"
TAG = "tag:yaml.org,2002:"


class YamlSource(ConfigSource):
    """Hydra's source for one folder of YAML files."""

    @staticmethod
    def scheme() -> str:
        return "file"

    def available(self) -> bool:
        if self.provider != EXPERIMENTS and not Path(self.path).is_dir():
            raise BasefitError(f"hydra.searchpath names {self.path}, which is not a folder.")
        return True

    def is_group(self, config_path: str) -> bool:
        return (path := self._locate(config_path)) is not None and path.is_dir()

    def is_config(self, config_path: str) -> bool:
        return (path := self._locate(self._normalize_file_name(config_path))) is not None and path.is_file()

    def load_config(self, config_path: str) -> ConfigResult:
        path = self._locate(self._normalize_file_name(config_path))
        assert path is not None
        group = config_path.partition("/")[0]
        try:
            text = path.read_text(encoding="utf-8")
            values, header = _values(text, group), self._get_header_dict(text)
            if group == "experiment" and header["package"] in (None, "_global_"):
                header["package"] = "_global_"
                values = in_hydra_form(values, str(path)) if isinstance(values, dict) else values
            config = OmegaConf.create(values)
        except (yaml.YAMLError, OmegaConfBaseException, UnicodeDecodeError, AssertionError) as error:
            raise BasefitError(f"{path} cannot be read. {error}") from None
        return ConfigResult(self.provider, self.full_path(), config, header)

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        names: list[str] = []
        folder = self._locate(config_path)
        for path in folder.iterdir() if folder else ():
            self._list_add_result(names, str(Path(config_path, path.name)), path.name, results_filter)
        return sorted(set(names))

    def _locate(self, config_path: str) -> Path | None:
        if self.provider != EXPERIMENTS:
            return Path(self.path, config_path)
        group, _, rest = config_path.partition("/")
        return Path(self.path, rest) if group == "experiment" else None


@lru_cache(maxsize=256)
def _values(text: str, group: str) -> Any:
    if (document := yaml.compose(text, yaml.SafeLoader)) is not None and _quote_literals(document, "", group):
        text = yaml.serialize(document)
    return OmegaConf.to_container(OmegaConf.create(text))


def _quote_literals(node: yaml.Node, key: str, group: str) -> bool:
    """Quotes what YAML would retype, such as the label `no` or the column `010`, and says if it did."""
    key = key.removeprefix("hydra.sweeper.params.")
    # A file's keys start at its group, or at the root.
    name = next((name for name in (key, f"{group}.{key}") if name in LITERAL_KEYS), None)
    if group == "experiment" and key in GROUPS and isinstance(node, yaml.ScalarNode):
        name = key  # it names an option
    words = [item for pair in node.value for item in pair[:1]] if isinstance(node, yaml.MappingNode) else []
    if name is None:
        pairs = node.value if words else ()
        return (
            sum(_quote_literals(item, f"{key}.{word.value}".lstrip("."), group) for word, item in pairs) > 0
        )
    if isinstance(node, yaml.SequenceNode):
        words = node.value
    elif isinstance(node, yaml.ScalarNode) and name not in ("splitter.stratify", "splitter.bins"):
        words = [node]
    words = [word for word in words if isinstance(word, yaml.ScalarNode) and word.tag != f"{TAG}null"]
    # OmegaConf takes 1e3 for a number, where YAML has text.
    retyped = [word for word in words if word.tag != f"{TAG}str" or word.value[:1].isdigit()]
    for word in retyped:
        word.tag, word.style = f"{TAG}str", '"'
    return bool(retyped)
