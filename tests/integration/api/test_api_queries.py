import re

from drf_spectacular.generators import SchemaGenerator

STAND_INS = {"uuid": "00000000-0000-0000-0000-000000000001", "integer": "1", "string": "coronary"}


def operations():
    """Each documented method and address, with the names of its query parameters."""
    for path, methods in SchemaGenerator().get_schema(public=True)["paths"].items():
        for method, operation in methods.items():
            parameters = operation.get("parameters", [])
            kinds = {
                each["name"]: each["schema"].get("format", each["schema"]["type"]) for each in parameters
            }
            address = re.sub(r"{(\w+)}", lambda name, kinds=kinds: STAND_INS[kinds[name[1]]], path)
            yield method, address, [each["name"] for each in parameters if each["in"] == "query"]


def test_every_endpoint_takes_the_query_parameters_that_it_documents_and_no_other(admin_api):
    for method, address, documented in [*operations(), ("get", "/api/v1/schema/", [])]:
        query = "&".join(f"{name}=1" for name in {*documented, "page", "diagnsis"})
        response = admin_api.generic(method.upper(), f"{address}?{query}")
        assert response.status_code == 400, (method, address)
        refused = {error["field"] for error in response.json()["errors"]}
        assert refused == {"page", "diagnsis"} - set(documented), (method, address)


def test_a_wrong_address_method_or_token_is_told_before_a_wrong_parameter(api):
    api.refused("get", "predictions?page=2", expect=404)
    api.refused("delete", "predictions/?page=2", expect=405)
    api.credentials()
    api.refused("get", "predictions/?pgae=2", expect=401)


def test_a_parameter_given_twice_is_refused(api):
    assert list(api.refused("get", "predictions/?page_size=1&page_size=2")) == ["page_size"]


def test_the_error_about_unknown_names_stays_small(api):
    body = {f"{number}" + "x" * 10_000: 1 for number in range(50)}
    assert len(api.post("/api/v1/predictions/", body).content) < 5_000
