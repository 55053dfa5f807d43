"""Which models a deployment has, and under which names."""

from mixpoet.errors import BadInput
from mixpoet.references import REGISTRY, S3, STARTERS, model_folder, model_name, split_name
from mixpoet.service.config import ServeConfig


def served_models(config: ServeConfig) -> dict[str, str]:
    """Names and references that mean the same on any worker. Each bundle is checked on the way."""
    from mixpoet.poets.manifest import read_manifest

    models = {}
    for given, reference in map(split_name, config.models):
        manifest = read_manifest(folder := model_folder(reference))
        name = given or model_name(reference) or manifest.name
        if name in models:
            raise BadInput(f"two models are named {name}; give one as OTHER_NAME={reference}", "model")
        is_portable = reference in STARTERS or reference.startswith((S3, REGISTRY))
        models[name] = reference if is_portable else str(folder.resolve())
    return models
