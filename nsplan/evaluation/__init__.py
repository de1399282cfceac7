"""The benchmark suites behind `nsplan bench`, and their runner."""
