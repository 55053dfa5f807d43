"""Each model of the paper's tables as the updates that it makes from a batch."""

from mixpoet.training.recipes.base import VerseRecipe
from mixpoet.training.recipes.baselines import HybridVae, Supervised, UnsupervisedStyles
from mixpoet.training.recipes.mixpoet import Adversarial, IsotropicGaussian
from mixpoet.training.recipes.reinforcement import MutualReinforcement

RECIPES: dict[str, type[VerseRecipe]] = {
    "aus": Adversarial,
    "ig": IsotropicGaussian,
    "basic": Supervised,
    "fbasic": Supervised,
    "cvae": HybridVae,
    "uspg": UnsupervisedStyles,
    "mrl": MutualReinforcement,
}
