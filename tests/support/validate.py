"""Usage: validate.py SCHEMA FILE...  Prints each way in which a YAML file breaks the schema."""
import json
import sys

import jsonschema
import yaml

with open(sys.argv[1], encoding="utf-8") as stream:
    schema = json.load(stream)
jsonschema.Draft7Validator.check_schema(schema)
for path in sys.argv[2:]:
    with open(path, encoding="utf-8") as stream:
        for document in yaml.safe_load_all(stream):
            for error in jsonschema.Draft7Validator(schema).iter_errors(document):
                print(f"{path}: {error.message}")
