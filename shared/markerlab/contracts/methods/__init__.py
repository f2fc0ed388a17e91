"""The methods that a request can name. Each is one record: see `base.Method`."""

from typing import Annotated

from pydantic import Field

from markerlab.contracts.methods.filter import FilterMethod
from markerlab.contracts.methods.ibcga import IBCGAMethod
from markerlab.contracts.methods.jcd import JCDMethod
from markerlab.contracts.methods.panel import PanelMethod
from markerlab.contracts.methods.pso import PSOMethod

AnyMethod = PanelMethod | FilterMethod | PSOMethod | IBCGAMethod | JCDMethod
MethodChoice = Annotated[AnyMethod, Field(discriminator="name")]
