"""The settings of the paper's evolution. The defaults are the paper's."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Chance = Annotated[float, Field(ge=0, le=1)]
# MultiNEAT tries mutations until one changes the genome, so one of them must always be able to.
SomeChance = Annotated[float, Field(ge=0.01, le=1)]
Count = Annotated[int, Field(ge=1, le=1000)]
Power = Annotated[float, Field(gt=0, le=100)]


class Table1(BaseModel):
    """The paper's Table 1, under MultiNEAT's names."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    PopulationSize: Annotated[int, Field(ge=10, le=1000)] = 50
    DynamicCompatibility: bool = True
    YoungAgeTreshold: Count = 15
    OverallMutationRate: Chance = 0.5
    MinSpecies: Count = 5
    MaxSpecies: Count = 25
    SurvivalRate: Annotated[float, Field(ge=0.34, le=1)] = 0.6
    CrossoverRate: Chance = 0.5
    MutateWeightsProb: SomeChance = 0.9
    YoungAgeFitnessBoost: Power = 1.0
    WeightReplacementMaxPower: Power = 5.0
    WeightMutationRate: SomeChance = 0.75
    EliteFraction: Chance = 0.1
    MutateAddNeuronProb: Chance = 0.04


class Method(Table1):
    fitness: Literal["f1", "f2"] = "f1"
    generations: Annotated[int, Field(ge=1, le=20_000)] = 500
    episodes: Annotated[int, Field(ge=1, le=16)] = 15
