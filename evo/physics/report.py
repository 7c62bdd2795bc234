"""The findings of `evolve check` on a model, before anything is compiled."""

from copy import copy

from ..errors import UsageError
from . import features
from .feet import keep_feet_only
from .options import Model
from .pairs import is_scenery, left_out
from .sensors import unsupported_sensor


def obstacles_of(model: Model) -> list[str]:
    """Describe all that keeps a model from being compiled, each with its remedy."""
    # Compare the features without the element names in brackets, which feet_only may change: for
    # example, when only some of the geoms that touch a box are feet.
    remaining = [
        each.partition(" (")[0] for each in features.missing_feature_names(_on_its_feet(model))
    ]
    described = []
    for feature, remedy in features.missing_features(model):
        if feature.partition(" (")[0] not in remaining:
            remedy = f"set feet_only=True to keep only the feet's contacts, or {remedy}"
        described.append(f"the compiled physics lacks {feature}; {remedy}")
    return described


def omissions_of(model: Model) -> list[str]:
    """Describe what is left out of a model, though it does not keep it from being compiled."""
    scenery = is_scenery(model)
    own = [pair for pair in left_out(model) if not scenery[pair.geoms].any()]
    sensors = filter(None, (unsupported_sensor(model, sensor) for sensor in range(model.nsensor)))
    contacts = [
        f"the compiled physics leaves out {kind} among the robot's own parts ({geoms}); "
        "if they matter, a run goes on in MuJoCo"
        for kind, geoms in features.contact_names(model, own).items()
    ]
    return contacts + [
        f"the compiled physics lacks {each}; a task that reads it runs in MuJoCo"
        for each in sensors
    ]


def _on_its_feet(model: Model) -> Model:
    """Return a copy with only its feet's contacts, or the model itself if it has no feet."""
    try:
        keep_feet_only(edited := copy(model))
    except UsageError:
        return model
    return edited
