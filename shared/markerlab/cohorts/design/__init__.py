"""A cohort's design: worked out once, when a request is checked, and then read from the request."""

from markerlab.cohorts.design.inference import Designed as Designed
from markerlab.cohorts.design.inference import work_out_design as work_out_design
from markerlab.cohorts.design.loading import load_design as load_design
