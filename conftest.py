from tests import isolation

isolation.enter()
