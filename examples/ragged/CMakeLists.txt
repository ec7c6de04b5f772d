add_executable(average_bags main.c)
weft_add_model(average_bags MODEL bags.onnxtxt)
