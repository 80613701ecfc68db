// The three-step job on LangGraph. Prints the nanoseconds that one run takes.
// Usage: node job.mjs RUNS CONCURRENCY [DATABASE]
import { Annotation, END, START, StateGraph } from "@langchain/langgraph";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";

const [runs, concurrency] = process.argv.slice(2, 4).map(Number);
const database = process.argv[4];

let checkpointer;
if (database) {
  checkpointer = SqliteSaver.fromConnString(database);
  checkpointer.setup();
  // In WAL mode better-sqlite3 does not sync each commit unless told to.
  checkpointer.db.pragma("synchronous = FULL");
}

const step = (state) => ({ steps: state.steps + 1 });
const graph = new StateGraph(Annotation.Root({ id: Annotation(), steps: Annotation() }))
  .addNode("fetch", step)
  .addNode("convert", step)
  .addNode("file", step)
  .addEdge(START, "fetch")
  .addEdge("fetch", "convert")
  .addEdge("convert", "file")
  .addEdge("file", END)
  .compile({ checkpointer });

async function batch(size) {
  let started = 0;
  const work = async () => {
    while (started++ < size) {
      const id = crypto.randomUUID();
      const { steps } = await graph.invoke({ id, steps: 0 }, { configurable: { thread_id: id }, durability: "sync" });
      if (steps !== 3) throw new Error(`a run took ${steps} steps`);
    }
  };
  await Promise.all(Array.from({ length: concurrency }, work));
}

await batch(runs); // warms the compiler up
const start = process.hrtime.bigint();
await batch(runs);
console.log(String((process.hrtime.bigint() - start) / BigInt(runs)));
