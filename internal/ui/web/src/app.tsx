import "@xyflow/react/dist/base.css";
import "./styles/base.css";
import "./styles/frame.css";
import "./styles/canvas.css";
import "./styles/views.css";
import "./styles/workers.css";
import { createRoot } from "react-dom/client";
import { Banners } from "./Banners";
import { Canvas } from "./canvas/Canvas";
import { Header } from "./Header";
import { connect, useLive } from "./live";
import { MigrationView } from "./migration/MigrationView";
import { ProcessorPanel } from "./panels/ProcessorPanel";
import { QueuePanel } from "./panels/QueuePanel";
import { Toast } from "./parts/Action";
import { LineageView } from "./provenance/LineageView";
import { SearchView } from "./provenance/SearchView";
import { useRoute } from "./route";
import { Summary } from "./Summary";
import { WorkersPanel } from "./workers/WorkersPanel";

function View() {
  const [view, subject] = useRoute();
  switch (view) {
    case "migration":
      return <MigrationView target={Number(subject) || undefined} />;
    case "provenance":
      return <SearchView key={subject} processor={subject} />;
    case "lineage":
      return <LineageView key={subject} id={subject} />;
    default:
      return (
        <>
          <Canvas />
          {view === "processor" && <ProcessorPanel key={subject} name={subject} />}
          {view === "queue" && <QueuePanel key={subject} name={subject} />}
          {view === "workers" && <WorkersPanel />}
        </>
      );
  }
}

function App() {
  const link = useLive((store) => store.link);
  return (
    <>
      <Header />
      <Banners />
      <Summary />
      <main data-link={link}>
        <View />
      </main>
      <Toast />
    </>
  );
}

// The server has made a cookie of the token, so it need not stay in the address bar.
history.replaceState(null, "", location.pathname + location.hash);
connect();
const root = document.getElementById("app");
if (root) createRoot(root).render(<App />);
