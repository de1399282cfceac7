"""Why a step is in a plan, why no plan exists, and what can be done next. None of it needs a model."""
