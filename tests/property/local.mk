suites += tests/property/pipelines
tests_property_pipelines_SOURCES = \
	tests/property/combiners.c \
	tests/property/consumers.c \
	tests/property/forecast.c \
	tests/property/forecast.h \
	tests/property/pipelines.c \
	tests/property/plan.c \
	tests/property/plan.h \
	tests/property/sources.c \
	tests/property/stages.c
