# The benchmark times these models, and the tests check them against their reference answers.
add_library(posterior_models STATIC equivalents.cpp models.cpp multimodal.cpp reference.cpp)
target_include_directories(posterior_models PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(posterior_models PUBLIC credence::credence PRIVATE nlohmann_json::nlohmann_json)
