// Trains on a table, predicts and describes, with nothing but the .proto.
// Usage: npm ci && node main.js [HOST:PORT]

import { promisify } from "node:util";
import { credentials, loadPackageDefinition } from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";

const proto = `${import.meta.dirname}/../../protos/svm/v1/svm.proto`;
const { SvmService } = loadPackageDefinition(loadSync(proto, { defaults: true })).svm.v1;
const client = new SvmService(process.argv[2] ?? "127.0.0.1:50051", credentials.createInsecure());
const call = (method, request) =>
  promisify(client[method]).call(client, request, { deadline: Date.now() + 300_000 });

/** Records as named columns, each of numbers or of texts. */
function tableOf(records) {
  const columns = Object.keys(records[0]).map((name) => {
    const values = records.map((record) => record[name]);
    return typeof values[0] === "number" ? { name, numbers: values } : { name, texts: values };
  });
  return { table: { columns } };
}

// Made-up parcels: a long trip is late, and sooner so by road.
const parcels = Array.from({ length: 200 }, (_, i) => ({ km: (i * 37) % 1000, by: i % 2 ? "air" : "road" }));
const outcomes = parcels.map(({ km, by }) => (km > (by === "air" ? 750 : 300) ? "late" : "on time"));

try {
  const trained = await call("Train", {
    name: "parcels",
    data: { features: tableOf(parcels), targets: { name: "outcome", texts: outcomes } },
    options: { c: 10 },
    wait: true,
  });
  const model = `${trained.model.name}:${trained.model.version}`;
  console.log(`trained ${model}`);

  const asked = [
    { km: 500, by: "air" },
    { km: 500, by: "road" },
  ];
  const { predictions } = await call("Predict", { model, features: tableOf(asked) });
  asked.forEach(({ km, by }, i) => console.log(`${km} km by ${by}: ${predictions.texts[i]}`));

  const { model: info } = await call("Describe", { model });
  console.log(`columns: ${info.columns.map(({ name, kind }) => `${name} (${kind})`).join(", ")}`);
  console.log(`${info.nSupport} support vectors, ${info.stopReason}, gap ${info.dualityGap.toExponential(1)}`);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  client.close();
}
