.PHONY: run

FLAGS = -Oz

dist/app.js: main.cpp
	mkdir -p dist
	em++ $(FLAGS) -sENVIRONMENT=node $< -o $@

run:
	node dist/app.js crab émeu eel
